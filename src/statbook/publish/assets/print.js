// Turns a page of the site into pages for paper. `firstPage` is null for unnumbered ones, and
// `cited` for all but the bibliography. Returns the anchor and the heading of each section.
async ({firstPage, cited}) => {
  await window.MathJax?.startup?.promise;
  const article = document.querySelector(".bd-article");
  const each = (selector, change) => article.querySelectorAll(selector).forEach(change);
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  document.body.replaceChildren(article);

  // Problems need a screen, and so does the section that is there to hold them.
  each("section#problems:has(.sb-practice):not(:has(.exercise)), .cell:has(.sb-practice)", (e) => e.remove());

  each(".headerlink, .toggle-button, .copybtn, .sb-deck-link, .sb-spoken, details.hide", (e) => e.remove());
  each(".sb-tools, .sb-editor textarea, .tag_blank", (e) => e.remove());
  each(".sb-editor pre", (code) => code.removeAttribute("aria-hidden"));
  each(".sb-answer", (box) => box.closest(".cell").remove());
  each(".toggle-hidden", (folded) => folded.classList.remove("toggle-hidden"));
  each("#jb-print-docs-body", (repeatedTitle) => repeatedTitle.remove());
  document.title = article.querySelector("h1").textContent.trim();

  if (cited) each("p[id]", (work) => {
    if (![work, ...work.querySelectorAll("[id]")].some(({id}) => cited.includes(id))) work.remove();
  });

  // Paper cannot fold a solution away, so they follow the last exercise. Each already links back.
  const solutions = make("section", {id: "sb-solutions"}, make("h2", {}, "Solutions"));
  each("div.solution", (solution) => {
    const back = solution.querySelector(".admonition-title a[href^='#']");
    const exercise = back && document.getElementById(decodeURIComponent(back.hash.slice(1)));
    if (!exercise) return;
    const link = make("a", {className: "sb-to-solution", href: `#${solution.id}`}, "Solution");
    exercise.querySelector(".admonition-title").append(link);
    const section = solution.closest("section:has(> h2)");
    section ? section.after(solutions) : article.append(solutions);
    solutions.append(solution);
  });

  // A quiz lists its options first, and gives the answers afterwards.
  const answers = make("div", {className: "sb-quiz-answers"});
  each(".sb-question", (question, k) => {
    const options = [...question.querySelectorAll("details")];
    const reasons = options.flatMap((option, j) => [`(${"abcdefghijk"[j]}) `, ...option.lastChild.childNodes, " "]);
    answers.append(make("p", {}, make("b", {}, `Answer ${k + 1}. `), ...reasons));
    question.firstChild.prepend(`${k + 1}. `);
    const listed = options.map((option) => make("li", {}, ...option.firstChild.childNodes));
    question.replaceChildren(question.firstChild, make("ol", {type: "a"}, ...listed));
    question.after(answers);
  });

  each("img", (image) => { image.loading = "eager"; });
  await Promise.all([...article.querySelectorAll("img")].map((image) => image.decode()));
  await document.fonts.ready;

  // Paper does not scroll, so shrink whatever is too wide.
  each("mjx-container[display] > mjx-math, table", (wide) => {
    const room = article.getBoundingClientRect().right - wide.parentElement.getBoundingClientRect().left;
    if (wide.offsetWidth > room) wide.style.zoom = 0.99 * room / wide.offsetWidth;
  });

  // Chromium names only the places that this page links to, and other pages link here too.
  const targets = [...article.querySelectorAll("[id]")].map(({id}) => make("a", {href: `#${id}`}));
  document.body.append(make("div", {hidden: true}, ...targets));

  const title = `"${CSS.escape(document.title)}"`;
  if (firstPage !== null) document.head.append(make("style", {}, `
    @page { @bottom-left { content: ${title}; } @bottom-right { content: counter(page); } }
    @page :first { counter-increment: page ${firstPage}; }`));

  const headings = [...article.querySelectorAll("section[id] > h2")];
  return headings.map((heading) => [heading.parentElement.id, heading.textContent.trim()]);
}
