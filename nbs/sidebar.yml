website:
  sidebar:
    contents:
      - index.ipynb
      - section: "Tutorials"
        contents:
          - tutorial_practitioner.ipynb
          - tutorial_researcher.ipynb
      - section: "Data and plumbing"
        contents:
          - 00_inputs.ipynb
          - 01_sheets.ipynb
          - 01a_delimited.ipynb
          - 01b_documents.ipynb
          - 02_formats.ipynb
          - 02a_columns.ipynb
          - 03_data.ipynb
          - 04_writing.ipynb
          - 05_downloads.ipynb
          - 06_corpora.ipynb
          - 07_splits.ipynb
          - 08_hardware.ipynb
          - 09_folders.ipynb
      - section: "The paper's network"
        contents:
          - 10_tokens.ipynb
          - 11_windows.ipynb
          - 12_lanes.ipynb
          - 13_cpu_kernels.ipynb
          - 14_cuda_kernels.ipynb
          - 15_pooling.ipynb
          - 16_model.ipynb
      - section: "Training it"
        contents:
          - 20_losses.ipynb
          - 21_optimiser.ipynb
          - 22_steps.ipynb
          - 23_training.ipynb
      - section: "The default model's parts"
        contents:
          - 24_encoder.ipynb
          - 25_ngrams.ipynb
          - 26_lexical.ipynb
          - 27_points.ipynb
          - 28_gaussian.ipynb
      - section: "Classifiers"
        contents:
          - 29_contract.ipynb
          - 30_quantification.ipynb
          - 31_metrics.ipynb
          - 32_sampled.ipynb
          - 33_textcnn.ipynb
          - 34_explain.ipynb
          - 35_ensembles.ipynb
          - 36_feature_scores.ipynb
          - 37_detector.ipynb
          - 38_kernel.ipynb
          - 39_models.ipynb
      - section: "Novelty"
        contents:
          - 40_storage.ipynb
          - 41_discovery.ipynb
          - 42_scoring.ipynb
          - 43_conformal.ipynb
          - 44_calibration.ipynb
          - 45_evidence.ipynb
          - 46_novelty.ipynb
          - 47_provenance.ipynb
          - 48_jobs.ipynb
          - 49_protocol.ipynb
      - section: "Studies and reports"
        contents:
          - 50_figures.ipynb
          - 51_reproduce.ipynb
          - 52_planning.ipynb
          - 53_analysis.ipynb
          - 54_comparison.ipynb
          - 55_charts.ipynb
          - 56_page.ipynb
          - 57_report.ipynb
          - 58_commands.ipynb
          - 58a_console.ipynb
      - section: "Findings"
        contents:
          - 60_results.ipynb
          - 61_methods.ipynb
          - 62_leaderboard.ipynb
          - 63_speed.ipynb
      - section: "Reference"
        contents:
          - 59_cli.ipynb
          - limits.ipynb
          - contributors.ipynb
