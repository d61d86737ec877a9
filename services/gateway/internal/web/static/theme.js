// This runs before the page is drawn, so that it never flashes in the other theme.
document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';

addEventListener('click', event => {
  if (event.target.id !== 'theme') return;
  const root = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const chosen = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark';
  root.dataset.theme = chosen === system ? '' : chosen;
  localStorage.setItem('theme', root.dataset.theme);
});
