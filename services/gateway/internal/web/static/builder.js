// Sends each edit to the server, which changes the YAML and draws the builder again.
// The draft lasts as long as the tab, so one can run it, look, and come back.
import {update} from './page.js';

const form = () => document.getElementById('builder');
const control = (/** @type {string} */ name) => form().elements.namedItem(name);
const storageKey = `draft ${location.search}`;
const opened = {source: control('shown').value, base: control('base').value};
/** The texts before this one, for undoing. */
const earlier = [];
/** The controls that have been typed in since the last request was sent. */
const typedIn = new Set();
let requests = Promise.resolve();
let typing = 0;

/**
 * Requests go one at a time, each with the form as the one before left it.
 * @param {string} action
 * @param {{source: string, base: string}} [replacement] A draft to show in place of the form's.
 */
function send(action, replacement) {
  clearTimeout(typing);
  requests = requests.then(() => exchange(action, replacement)).catch(() => {
    document.getElementById('offline').hidden = false;
  });
}

/**
 * @param {string} action
 * @param {{source: string, base: string}} [replacement]
 */
async function exchange(action, replacement) {
  const before = control('shown').value;
  const body = new URLSearchParams(replacement ? {...replacement, chosen: control('chosen').value} : new FormData(form()));
  body.set('do', action);
  // A name is taken once it is whole, and not at each letter.
  if (action === 'type' && document.activeElement.name === 'name') body.delete('name');
  typedIn.clear();
  const response = await fetch(location.href, {method: 'POST', body});
  if (response.redirected) return leave(response.url, action);
  if (action === 'download' && response.headers.has('Content-Disposition')) return save(response);
  const html = await response.text();
  if (!html.includes('id="builder"')) throw new Error(response.statusText);
  document.getElementById('offline').hidden = true;
  update(html, true);
  refill(action === 'type' ? document.activeElement : null);
  const source = control('shown').value;
  if (source !== before && action !== 'undo') earlier.push(before);
  if (source === opened.source) sessionStorage.removeItem(storageKey);
  else sessionStorage.setItem(storageKey, JSON.stringify({source, base: control('base').value}));
  if (action.startsWith('add')) revealChosen();
}

function revealChosen() {
  document.querySelector('.box[aria-current]')?.scrollIntoView({block: 'nearest', inline: 'nearest'});
}

/**
 * Shows the server's values, but not over what is being typed.
 * @param {Element | null} busy
 */
function refill(busy) {
  for (const element of form().elements) {
    if (element === busy || typedIn.has(element)) continue;
    if (element.options) element.value = element.querySelector('[selected]')?.value ?? '';
    else if (element.defaultValue !== undefined && element.value !== element.defaultValue) element.value = element.defaultValue;
  }
}

/**
 * @param {string} address
 * @param {string} action
 */
function leave(address, action) {
  if (action === 'deploy' && address.includes('/workflows/')) sessionStorage.removeItem(storageKey);
  location.assign(address);
}

/** @param {Response} response */
async function save(response) {
  const link = document.createElement('a');
  link.download = response.headers.get('Content-Disposition').match(/filename="?([^";]+)/)?.[1] ?? 'workflow.yaml';
  link.href = URL.createObjectURL(new Blob([await response.blob()], {type: 'application/yaml'}));
  link.click();
}

addEventListener('input', ({target}) => {
  typedIn.add(target);
  clearTimeout(typing);
  if (target.name !== 'name') typing = setTimeout(send, 250, 'type');
});

addEventListener('change', ({target}) => target.name === 'name' && send('check'));

addEventListener('submit', event => {
  event.preventDefault();
  // What was typed last is taken in first, so that it is in the draft that the tab keeps.
  if (typedIn.size) send('check');
  send(event.submitter.value);
});

addEventListener('click', ({target}) => {
  const action = target.closest('[data-do]')?.dataset.do;
  if (action) send(action);
  else if (target.id === 'undo' && earlier.length) send('undo', {source: earlier.pop(), base: control('base').value});
  else if (target.id === 'reset') send('check', opened);
  else if (target.id === 'board' || target.id === 'drawing') send('choose ');
});

addEventListener('dragstart', event => event.dataTransfer.setData('text/x-block', event.target.value));
addEventListener('dragover', event => event.target.closest('#board') && event.preventDefault());
addEventListener('drop', event => {
  const action = event.dataTransfer.getData('text/x-block');
  if (action && event.target.closest('#board')) send(action);
});

addEventListener('pointerdown', down => {
  const port = down.target.closest('.port');
  if (!port) return;
  down.preventDefault();
  const dragging = new AbortController();
  const thread = document.getElementById('thread');
  addEventListener('pointermove', move => {
    const end = new DOMPoint(move.clientX, move.clientY).matrixTransform(thread.getScreenCTM().inverse());
    thread.setAttribute('d', `M${port.cx.baseVal.value} ${port.cy.baseVal.value}L${end.x} ${end.y}`);
  }, dragging);
  addEventListener('pointerup', up => {
    dragging.abort();
    thread.removeAttribute('d');
    // The click that follows would choose the workflow.
    addEventListener('click', click => click.stopPropagation(), {capture: true, signal: AbortSignal.timeout(50)});
    const to = document.elementFromPoint(up.clientX, up.clientY)?.closest('[data-task]')?.dataset.task;
    if (to) send(`connect ${port.dataset.from} ${to}`);
  }, dragging);
});

revealChosen();
const kept = sessionStorage.getItem(storageKey);
if (kept) send('check', JSON.parse(kept));
