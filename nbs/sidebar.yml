website:
  sidebar:
    contents:
      - index.ipynb
      - section: "Guides"
        contents:
          - tutorial_practitioner.ipynb
          - tutorial_researcher.ipynb
          - limits.ipynb
          - contributors.ipynb
      - section: "Foundations"
        contents: "0_core/*.ipynb"
      - section: "1. Data"
        contents: "1_data/*.ipynb"
      - section: "2. Model"
        contents: "2_model/*.ipynb"
      - section: "3. Losses"
        contents: "3_losses/*.ipynb"
      - section: "4. Quantification"
        contents: "4_quantification/*.ipynb"
      - section: "5. Novelty protocol"
        contents: "5_novelty/*.ipynb"
      - section: "6. Results"
        contents: "6_results/*.ipynb"
