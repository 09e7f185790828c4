format: jb-book
root: book/intro
parts:
  - caption: I · Foundations
    chapters:
      - glob: book/1-foundations/*
  - caption: II · Inference
    chapters:
      - glob: book/2-inference/*
  - caption: III · Linear models
    chapters:
      - glob: book/3-linear-models/*
  - caption: IV · Flexibility and selection
    chapters:
      - glob: book/4-selection/*
  - caption: V · Generalized linear models
    chapters:
      - glob: book/5-generalized/*
  - caption: VI · Further models
    chapters:
      - glob: book/6-further-models/*
  - caption: VII · Further topics
    chapters:
      - glob: book/7-further-topics/*
  - caption: Putting it to work
    chapters:
      - file: book/appendix/capstone-explain
      - file: book/appendix/capstone-predict
      - file: book/appendix/which-method
      - file: book/appendix/own-data
      - file: book/appendix/own-experiments
  - caption: Studying
    chapters:
      - file: book/appendix/prerequisites
      - file: book/appendix/reading-paths
      - file: book/appendix/gallery
      - file: book/appendix/review
      - file: book/appendix/misconceptions
      - file: book/appendix/formulas
  - caption: Teaching
    chapters:
      - file: book/appendix/decks
      - file: book/appendix/course-plans
      - file: book/appendix/syllabus
      - file: book/appendix/teaching
  - caption: Reference
    chapters:
      - file: book/appendix/notation
      - file: book/appendix/glossary
      - file: book/appendix/data
      - file: book/appendix/equivalents
      - file: book/reference/index
        sections:
          - file: book/reference/inference
          - file: book/reference/linear
          - file: book/reference/robust
          - file: book/reference/selection
          - file: book/reference/generalized
          - file: book/reference/mixed
          - file: book/reference/survival
          - file: book/reference/bayes
          - file: book/reference/figures
          - file: book/reference/core
      - file: book/appendix/bibliography
      - file: book/appendix/subject-index
