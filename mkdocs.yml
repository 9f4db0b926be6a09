site_name: iwstats
site_description: A verification suite for importance-weighted risk estimators
# So that the built site also opens straight from the disk.
use_directory_urls: false

nav:
  - Start here: index.md
  - Guides:
      - guides/validate-the-theory.md
      - guides/test-an-estimator.md
      - guides/benchmark-a-kernel.md
      - guides/assess-a-validation-set.md
      - guides/worked-example.md
      - guides/simulate.md
      - guides/populations.md
  - Methods:
      - methods/mathematics.md
      - methods/distribution.md
      - methods/estimators.md
      - methods/existence.md
      - methods/sampling.md
      - methods/selection.md
      - methods/checks.md
      - methods/audit.md
      - methods/faults.md
      - methods/intervals.md
      - methods/calibration.md
      - methods/weights.md
      - methods/claims.md
      - methods/real-data-studies.md
      - methods/speed.md
  - Reference:
      - reference/api.md
      - reference/command-line.md
      - reference/files.md
      - reference/baselines.md
      - reference/code-map.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer]
extra_css: [theme/wide.css]
exclude_docs: theme/python/

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/theme
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            separate_signature: true
            line_length: 96
            show_labels: false
            members_order: source
            filters: ["!^_", "!^cdf_or_nan$"]
