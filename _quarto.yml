# Paths are relative to nbs/, where this file is linked. Build with `make docs`.
project:
  type: website

filters: [links.lua, { at: pre-ast, path: layout.lua }]

format:
  html:
    theme: [cosmo, theme.scss]
    toc: true
    lightbox: true
    include-after-body: # a finger pans an enlarged figure, rather than swiping it away
      text: |
        <script>
        addEventListener("load", () => {
          if (window.lightboxQuarto) lightboxQuarto.settings.touchNavigation = false;
        });
        </script>
    html-math-method: mathml
    grid: { body-width: 900px, sidebar-width: 240px, margin-width: 190px }

website:
  page-navigation: true
  navbar:
    background: primary
    search: true
  sidebar:
    style: docked
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]
