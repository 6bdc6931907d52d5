# A chapter lists its notebooks by itself, in the order of their numbers.
website:
  sidebar:
    contents:
      - { text: "Home", href: index.ipynb }
      - section: "Guides"
        contents:
          - install.ipynb
          - tutorial_practitioner.ipynb
          - tutorial_researcher.ipynb
          - default_model.ipynb
          - limits.ipynb
          - glossary.ipynb
      - section: "Reference"
        contents: "reference/*.ipynb"
      - section: "Foundations"
        href: 0_core/00_overview.ipynb
        contents: "0_core/*.ipynb"
      - section: "1. Data"
        href: 1_data/00_overview.ipynb
        contents: "1_data/*.ipynb"
      - section: "2. Model"
        href: 2_model/00_overview.ipynb
        contents: "2_model/*.ipynb"
      - section: "3. Losses"
        href: 3_losses/00_overview.ipynb
        contents: "3_losses/*.ipynb"
      - section: "4. Quantification"
        href: 4_quantification/00_overview.ipynb
        contents: "4_quantification/*.ipynb"
      - section: "5. Novelty protocol"
        href: 5_novelty/00_overview.ipynb
        contents: "5_novelty/*.ipynb"
      - section: "6. Results"
        href: 6_results/00_overview.ipynb
        contents: "6_results/*.ipynb"
      - contributors.ipynb
