# Paths are relative to nbs/, where this file is linked. Build with `make docs`.
project:
  type: website

filters: [links.lua]

format:
  html:
    theme: [cosmo, theme.scss]
    toc: true
    html-math-method: mathml
    code-overflow: wrap

website:
  page-navigation: true
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]
