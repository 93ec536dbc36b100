site_name: Affetto
site_description: Valence and arousal of music, and probability product kernels between time series
use_directory_urls: false  # so that the built site also opens from disk

nav:
  - Home: index.md
  - Start here:
      - "Collectors: explore a library": guides/library.md
      - "Researchers: analyse a study": guides/study.md
      - "Users of kernels: compare time series": guides/time-series.md
  - More guides:
      - guides/curves.md
      - guides/listening.md
      - guides/large-jobs.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/glossary.md
      - reference/audio-files.md
      - reference/catalogue.md
      - reference/label-tables.md
      - reference/study-files.md
      - reference/model-files.md
      - reference/arrays.md
      - reference/representations.md
      - reference/streams.md
      - reference/descriptors.md
  - Methods and measurements:
      - methods/model-card.md
      - methods/learning.md
      - methods/curves.md
      - methods/explanations.md
      - methods/evaluation.md
      - methods/kernels.md
      - methods/papers.md
      - speed.md
  - For developers:
      - architecture.md
      - development.md

theme:
  name: readthedocs  # comes with MkDocs, and brings its own fonts
  highlightjs: false  # it would be fetched from another host; Pygments colours the code instead
  navigation_depth: 3
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: friendly}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # a compiled core may be for another processor
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_labels: false
            separate_signature: true
            line_length: 100
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
