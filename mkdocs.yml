site_name: statsel
site_description: Densities, robust means and multiple tests for messy data, with reports
site_dir: build/site
use_directory_urls: false  # so that the pages also open from a folder
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the site asks for nothing from the network
  palette: {primary: blue grey}
  features: [navigation.sections, content.code.copy]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            extensions: [griffe_inherited_docstrings]
            inherited_members: true
            members_order: alphabetical
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            show_symbol_type_heading: true
            separate_signature: true
            line_length: 100
            filters:  # what is not public; tests/test_reference.py reads these too
              - "!^_"
              # The parts from which reports and plots of groups are built.
              - "!^(to_document|subject|data_facts|findings|key_figures|estimate_tables|method_details|figures)$"
              - "!^([a-z_]+_together|backdrop|overview|criterion_name|loss_name|scored_on|labels|sides|region_numbers)$"
              - "!^(is_share|has_intervals|guaranteed|bounds|thresholds|curves|views|few_values)$"
              # The parts that fit, diagnose and save.
              - "!^(problem|binned|paths|splits|true_losses|knowing|copy|of_group|of_some|digest|restore)$"
              - "!^(chances|distributions|data_correlations|fixed_draws)$"

nav:
  - Overview: index.md
  - Getting started:
      - tutorial.md
      - coming-from.md
      - glossary.md
  - Data:
      - formulas.md
      - messy-data.md
      - large-data.md
  - Densities:
      - choosing-a-method.md
      - histograms.md
      - diagnostics.md
      - joint.md
      - conditional.md
      - censored.md
  - Means and tests:
      - means.md
      - multiple-tests.md
      - comparisons.md
  - Output:
      - reports.md
      - command-line.md
  - Background:
      - methods.md
      - performance.md
      - architecture.md
  - API reference:
      - api.md
      - reference/density.md
      - reference/families.md
      - reference/groups.md
      - reference/joint.md
      - reference/conditional.md
      - reference/censored.md
      - reference/means.md
      - reference/tests.md
      - reference/comparisons.md
      - reference/diagnostics.md
      - reference/reports.md
