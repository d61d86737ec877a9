// Shows times in the reader's own zone, and keeps the durations of running things ticking.

const format = (/** @type {Intl.DateTimeFormatOptions} */ options) => new Intl.DateTimeFormat(undefined, options).format;
const clock = format({hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23'});
const dayThisYear = format({day: 'numeric', month: 'short'});
const day = format({day: 'numeric', month: 'short', year: 'numeric'});
const whole = format({dateStyle: 'full', timeStyle: 'long'});

/** @param {ParentNode} root */
export function localise(root) {
  const now = new Date();
  for (const element of root.querySelectorAll('time')) {
    const time = new Date(element.dateTime);
    let date = time.getFullYear() === now.getFullYear() ? dayThisYear(time) : day(time);
    if (time.toDateString() === now.toDateString()) date = 'today';
    element.textContent = element.closest('[data-clock]') ? clock(time) : `${date}, ${clock(time)}`;
    element.title = whole(time);
  }
  tick(root);
}

/** @param {ParentNode} root */
export function tick(root) {
  for (const element of root.querySelectorAll('[data-since]')) {
    const seconds = Math.max(Math.floor((Date.now() - Date.parse(element.dataset.since)) / 1000), 0);
    const minutes = Math.floor(seconds / 60);
    if (minutes >= 60) element.textContent = `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    else element.textContent = minutes ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
  }
}
