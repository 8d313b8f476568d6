// Everything reaches the page as text nodes, so nothing that a message holds can become markup.

export const $ = (selector, within = document) => within.querySelector(selector);

/** Makes an element. Children that are false, null or undefined are left out. */
export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

const present = (children) => children.filter((child) => child || child === 0);

/** Makes the parent's children equal to these. The nodes that are there stay if they can, with their focus and selection. */
export function patch(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old instanceof Element) update(old, child);
    else if (old.data !== child.data) old.data = child.data;
  });
  [...parent.childNodes].slice(wanted.length).forEach((extra) => extra.remove());
}

function update(old, wanted) {
  // The user opens a <details>, and rows.js sets heights, so those two attributes are not the renderer's to remove.
  old.getAttributeNames().filter((name) => !wanted.hasAttribute(name) && name !== 'open' && name !== 'style')
    .forEach((name) => old.removeAttribute(name));
  [...wanted.attributes].filter(({ name, value }) => old.getAttribute(name) !== value)
    .forEach(({ name, value }) => old.setAttribute(name, value));
  old.onclick = wanted.onclick;
  patch(old, ...wanted.childNodes);
}

/** Replaces the page's content with a copy of a template of index.html, and returns that copy. */
export function showTemplate(id) {
  const view = $(`#${id}`).content.firstElementChild.cloneNode(true);
  $('main').replaceChildren(view);
  return view;
}

export const badge = (tone, label) => el('span', { className: `badge ${tone}` }, label);

export const notice = (tone, title, text, advice) =>
  el('div', { className: `notice ${tone}` }, el('p', {}, el('b', {}, title), ' ', text), advice && el('p', { className: 'muted' }, advice));
