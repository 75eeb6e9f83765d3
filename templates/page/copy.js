
// Not navigator.clipboard, which is absent where a CI server offers the page over plain HTTP.
for (const button of document.querySelectorAll("button.copy")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}
