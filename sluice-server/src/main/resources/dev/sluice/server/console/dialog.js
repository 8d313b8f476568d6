// Asking before an action, and telling how it ended.

import { $, el } from './dom.js';

/** Takes the focus to the page if the element that had it is gone. */
function keepFocusOnPage() {
  if (document.activeElement === document.body) $('main').focus({ preventScroll: true });
}

/** Tells an outcome until the user dismisses it. A success also gives way to the next outcome, but a failure does not. */
export function report(tone, text) {
  $('#outcomes .good')?.remove();
  const outcome = el(
    'div',
    { className: `notice ${tone}`, ...(tone === 'bad' && { role: 'alert' }) },
    el('p', {}, text),
    el('button', { onclick: dismiss }, 'Dismiss'),
  );
  function dismiss() {
    outcome.remove();
    keepFocusOnPage();
  }
  $('#outcomes').append(outcome);
  return outcome;
}

/** Makes a button that does nothing but say why, if there is a refusal. Unlike a disabled one, it can be focused and tapped. */
export function actionButton(label, refusal, action, className = '') {
  const onclick = () => {
    if (!refusal) return action();
    $('#outcomes .idle')?.remove();
    return report('idle', refusal);
  };
  return el('button', { className, onclick, ...(refusal && { ariaDisabled: 'true', title: refusal }) }, label);
}

export const field = (label, input, hint) =>
  el('label', { className: input.type === 'checkbox' ? 'check' : '' }, el('span', {}, label), input, hint && el('small', {}, hint));

/**
 * Opens a dialog, and returns it. The action gives the text that tells its outcome. If it throws, the dialog stays and says why.
 * The user may close the dialog while the action runs, and is then told on the page.
 */
export function confirmThen({ title, text, verb, fields = [], danger = false }, action) {
  const refusal = el('p', { className: 'notice bad refusal', role: 'alert', hidden: true });
  const cancel = el('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel');
  const confirm = el('button', { className: danger ? 'primary danger' : 'primary' }, verb);
  const form = el('form', {}, el('h2', {}, title), text && el('p', {}, text), ...fields, refusal, el('div', { className: 'bar' }, cancel, confirm));
  const dialog = el('dialog', { ariaLabel: title }, form);
  let running = false;
  let progress;

  dialog.onclose = () => {
    dialog.remove();
    if (running) progress = report('accent', `${title}: waiting for the server…`);
    keepFocusOnPage();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (running || confirm.ariaDisabled === 'true') return;
    running = refusal.hidden = true;
    Object.assign(confirm, { ariaDisabled: 'true', textContent: 'Working…' });
    cancel.textContent = 'Close';
    try {
      const outcome = await action();
      dialog.close();
      if (outcome) report('good', outcome);
    } catch (error) {
      const reason = error.uncertain ? `${error.message} Check whether it took effect before you try again.` : error.message;
      if (error.pending) {
        dialog.close();
        report('warn', `${title}: it is stored and will take effect, so do not repeat it. ${error.message}`);
      } else if (dialog.open) {
        Object.assign(refusal, { textContent: reason, hidden: false });
      } else {
        report('bad', `${title}: ${error.uncertain ? 'the outcome is unknown' : 'it failed'}. ${reason}`);
      }
    }
    running = false;
    progress?.remove();
    Object.assign(confirm, { ariaDisabled: null, textContent: verb });
    cancel.textContent = 'Cancel';
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
