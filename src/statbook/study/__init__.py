"""Study aids that chapters display: quizzes, problems, checks and library source."""
