// A repair to the theme.

addEventListener("DOMContentLoaded", () => {
  for (const arrow of document.querySelectorAll(".bd-sidenav summary")) {
    arrow.ariaLabel = `Pages within ${arrow.closest("li").querySelector("a").textContent}`;
  }
});
