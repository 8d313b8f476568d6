// Everything reaches the page as text nodes, so nothing that a message holds can become markup.

export const $ = (selector) => document.querySelector(selector);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Makes the parent's children equal to these. Those that are already right stay, with their focus and selection. */
export function patch(parent, ...children) {
  children.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.append(child);
    } else if (old.cloneNode().isEqualNode(child.cloneNode())) {
      old.onclick = child.onclick;
      patch(old, ...child.childNodes);
    } else {
      old.replaceWith(child);
    }
  });
  [...parent.childNodes].slice(children.length).forEach((extra) => extra.remove());
}

export const count = (value) => Number(value ?? 0).toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });

export const compact = (value) => Number(value ?? 0).toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 });

export function age(seconds) {
  const [unit, size] = [['d', 86400], ['h', 3600], ['min', 60]].find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export const idOf = (name) => name.slice(name.lastIndexOf('/') + 1);

let toastTimer;

export function toast(text) {
  Object.assign($('#toast'), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($('#toast').hidden = true), 8000);
}

/** Asks first. The action gets the fields' values and returns what to tell the user; if it throws, the dialog stays. */
export function confirmThen({ title, consequence, verb, fields = [] }, action) {
  $('dialog h2').textContent = title;
  $('#consequence').textContent = consequence;
  $('#confirm').textContent = verb;
  $('#refusal').hidden = true;
  $('#fields').replaceChildren(...fields.map(([label, input]) => el('label', {}, label, input)));
  $('#cancel').onclick = () => $('dialog').close();
  $('dialog form').onsubmit = async (event) => {
    event.preventDefault();
    $('#confirm').disabled = $('#cancel').disabled = true;
    try {
      toast(await action(...fields.map(([, input]) => input.value)));
      $('dialog').close();
    } catch (error) {
      Object.assign($('#refusal'), { textContent: error.message, hidden: false });
    } finally {
      $('#confirm').disabled = $('#cancel').disabled = false;
    }
  };
  $('dialog').showModal();
}

/** Runs the task now and after each pause, while the page is visible. Returns the function that stops it. */
export function repeat(millis, task) {
  let stopped = false;
  (async () => {
    while (!stopped) {
      if (!document.hidden) await task();
      await new Promise((resume) => setTimeout(resume, millis));
    }
  })();
  return () => (stopped = true);
}
