
// A picture's address is its anchor, and after a slash any sensor that was added to it.
function setAddress(label, added) {
  const address = `#${label.dataset.anchor}${added && `/${encodeURIComponent(added)}`}`;
  label.closest(".card").querySelector(".chosen .address").href = address;
  history.replaceState(null, "", address);
}

function showChoice(label, added = "") {
  const template = label.querySelector("template"), chosen = label.closest(".card").querySelector(".chosen");
  chosen.replaceChildren(template.content.cloneNode(true));
  const frame = chosen.querySelector("[data-picture]");
  drawPicture(frame, JSON.parse(frame.dataset.picture), { ...template.dataset, added, onAdd: (name) => setAddress(label, name) });
}

function followLink() {
  const [anchor, added = ""] = location.hash.slice(1).split("/");
  const label = [...document.querySelectorAll("[data-anchor]")].find((each) => each.dataset.anchor === anchor);
  document.getElementById("absent").hidden = Boolean(!anchor || label || document.getElementById(anchor));
  if (!label) return;
  label.control.checked = true;
  showChoice(label, decodeURIComponent(added));
  setAddress(label, decodeURIComponent(added));
  label.parentElement.scrollTop = label.offsetTop - label.parentElement.clientHeight / 3;
  label.closest(".gallery").scrollIntoView();
  label.control.focus({ preventScroll: true });
}

for (const input of document.querySelectorAll(".choices input")) {
  input.addEventListener("change", () => {
    showChoice(input.parentElement);
    setAddress(input.parentElement, "");
  });
  if (input.checked) showChoice(input.parentElement);
}
addEventListener("hashchange", followLink);
followLink();
