// Tabs that work by keyboard too: the arrow keys, Home and End choose one.

import { $ } from './dom.js';

/** Chooses the first tab, and calls `opened` with a panel's id each time the user chooses one. */
export function setUpTabs(list, opened) {
  const panelOf = (tab) => tab.getAttribute('aria-controls');
  const select = (chosen) => [...list.children].forEach((tab) => {
    Object.assign(tab, { ariaSelected: String(tab === chosen), tabIndex: tab === chosen ? 0 : -1 });
    $(`#${panelOf(tab)}`).hidden = tab !== chosen;
  });
  const choose = (tab) => {
    select(tab);
    tab.focus();
    opened(panelOf(tab));
  };
  [...list.children].forEach((tab) => (tab.onclick = () => choose(tab)));
  list.onkeydown = (event) => {
    const tabs = [...list.children].filter((tab) => !tab.hidden);
    const at = tabs.indexOf(event.target);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(tabs.at(next % tabs.length));
  };
  select(list.children[0]);
}
