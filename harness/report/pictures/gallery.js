
function showChoice(label) {
  const template = label.querySelector("template"), chosen = label.closest(".card").querySelector(".chosen");
  chosen.replaceChildren(template.content.cloneNode(true));
  const frame = chosen.querySelector("[data-picture]");
  drawPicture(frame, JSON.parse(frame.dataset.picture), template.dataset.marked);
}

function followLink() {
  const anchor = location.hash.slice(1);
  const label = [...document.querySelectorAll("[data-anchor]")].find((each) => each.dataset.anchor === anchor);
  document.getElementById("absent").hidden = Boolean(!anchor || label || document.getElementById(anchor));
  if (!label) return;
  label.control.checked = true;
  showChoice(label);
  label.parentElement.scrollTop = label.offsetTop - label.parentElement.clientHeight / 3;
  label.closest(".gallery").scrollIntoView();
  label.control.focus({ preventScroll: true });
}

for (const input of document.querySelectorAll(".choices input")) {
  input.addEventListener("change", () => showChoice(input.parentElement));
  if (input.checked) showChoice(input.parentElement);
}
addEventListener("hashchange", followLink);
followLink();
