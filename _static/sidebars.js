// On a phone the sidebars are dialogs. Following a link within the page would leave one open.
document.addEventListener("click", ({ target }) => target.closest("a")?.closest("dialog")?.close());

// On a desktop the list of pages scrolls within its sidebar. It opens at the current page.
addEventListener("DOMContentLoaded", () => {
  const link = document.querySelector(".bd-links a.current");
  const list = link?.closest(".sidebar-primary-item");
  const getTop = (element) => element.getBoundingClientRect().top;
  list?.scrollBy({ top: getTop(link) - getTop(list) - list.clientHeight / 2, behavior: "instant" });
});
