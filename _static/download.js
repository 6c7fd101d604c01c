// Download saves a page's source under the name that the lab gives it, regardless of the server's headers.
const getDownloadName = () => document.querySelector("meta[name=download]").content;

// On a file: URL, a browser saves only blobs, and can load another file only as a script.
function saveSource(text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: getDownloadName() }).click();
}

addEventListener("DOMContentLoaded", () => {
  for (const link of document.querySelectorAll("a.btn-download-source-button")) {
    link.download = getDownloadName();
    link.removeAttribute("target");
    if (location.protocol != "file:") continue;
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const src = `${link.href}.js`;
      document.head.append(Object.assign(document.createElement("script"), { src }));
    });
  }
});
