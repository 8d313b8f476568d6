// A table whose rows stay still while the user is about to press one.

import { $, el, patch } from './dom.js';

/** The elements that lie before this one on the page, and so would move it if their heights changed. */
function elementsBefore(node) {
  if (node.matches('main')) return [];
  const siblings = [...node.parentNode.children];
  return [...siblings.slice(0, siblings.indexOf(node)), ...elementsBefore(node.parentNode)];
}

/**
 * While the pointer or the keyboard's focus is on the rows, their values change but their places do not: a row that has gone stays
 * and says so, a new one joins at the end, and no height above them changes.
 */
export class Rows {
  #table;
  #render;
  #keyOf;
  #items = [];
  /** The row and the latest item for each key. */
  #shown = new Map();
  #pinned = [];
  #hovered = false;

  /** `render(item, gone)` gives the content of each cell, and the table's head gives its label and class. */
  constructor(table, keyOf, render) {
    this.#table = table;
    this.#keyOf = keyOf;
    this.#render = render;
    const body = table.tBodies[0];
    const hover = (hovered) => () => {
      this.#hovered = hovered;
      this.#draw();
    };
    body.onpointerenter = hover(true);
    body.onpointerleave = hover(false);
    // The next element has no focus yet when this event comes.
    body.addEventListener('focusout', () => setTimeout(() => this.#draw()));
  }

  show(items) {
    this.#items = items;
    this.#draw();
  }

  /** Shows other rows that the user has asked for, such as the next page, wherever the pointer is. */
  replace(items) {
    this.#items = items;
    this.#draw(false);
  }

  #draw(held = this.#hovered || Boolean($('tbody :focus-visible', this.#table))) {
    if (!this.#table.isConnected) return;
    const body = this.#table.tBodies[0];
    const current = new Map(this.#items.map((item) => [this.#keyOf(item), item]));
    this.#pin(held);
    const keys = held ? new Set([...this.#shown.keys(), ...current.keys()]) : current.keys();
    this.#shown = new Map([...keys].map((key) => {
      const { row = el('tr'), item } = this.#shown.get(key) ?? {};
      return [key, { row, item: current.get(key) ?? item }];
    }));
    const order = [...current.keys()];
    this.#table.classList.toggle('unsorted', [...this.#shown.keys()].some((key, i) => key !== order[i]));
    const rows = new Set([...this.#shown.values()].map(({ row }) => row));
    [...body.rows].filter((row) => !rows.has(row)).forEach((row) => row.remove());
    [...this.#shown].forEach(([key, { row, item }], i) => {
      row.classList.toggle('gone', !current.has(key));
      patch(row, ...this.#cells(item, !current.has(key)));
      if (body.rows[i] !== row) body.insertBefore(row, body.rows[i] ?? null);
    });
  }

  #cells(item, gone) {
    const heads = this.#table.tHead.rows[0].cells;
    return this.#render(item, gone).map((content, i) => {
      const cell = el('td', { className: heads[i].className }, ...[content].flat());
      cell.dataset.label = heads[i].textContent;
      return cell;
    });
  }

  #pin(held) {
    if (held && !this.#pinned.length) {
      // A row with details keeps its own height, so that the user can open them.
      const rows = [...this.#table.tBodies[0].rows].filter((row) => !$('details', row));
      this.#pinned = [...elementsBefore(this.#table), ...rows].filter((node) => node.checkVisibility());
      this.#pinned.map((node) => [node, node.getBoundingClientRect().height])
        .forEach(([node, height]) => Object.assign(node.style, { height: `${height}px`, overflowY: 'auto' }));
    } else if (!held) {
      this.#pinned.splice(0).forEach((node) => Object.assign(node.style, { height: '', overflowY: '' }));
    }
  }
}

/** The buttons that turn a list's pages. It keeps the token of each page so far, so that it can go back. */
export class Pager {
  #nav;
  #tokens = [''];
  #next;

  constructor(nav, load) {
    this.#nav = nav;
    const turn = (step) => ({ currentTarget }) => {
      if (currentTarget.ariaDisabled === 'true') return;
      step();
      this.show();
      load();
    };
    nav.append(
      el('span', { className: 'muted' }),
      el('button', { onclick: turn(() => this.#tokens.pop()) }, 'Previous'),
      el('button', { onclick: turn(() => this.#tokens.push(this.#next)) }, 'Next'),
    );
    nav.hidden = true;
  }

  get token() {
    return this.#tokens.at(-1);
  }

  reset() {
    this.#tokens = [''];
    this.show();
  }

  show(nextToken) {
    const [label, previous, next] = this.#nav.children;
    this.#next = nextToken;
    label.textContent = `Page ${this.#tokens.length}`;
    previous.ariaDisabled = String(this.#tokens.length === 1);
    next.ariaDisabled = String(!nextToken);
    this.#nav.hidden = !nextToken && this.#tokens.length === 1 && !this.#nav.contains(document.activeElement);
  }
}
