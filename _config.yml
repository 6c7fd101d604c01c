title: Weighing Evidence
author: the Weighing Evidence contributors
copyright: "2026"

repository:
  # Set this to the book's address on GitHub to turn on the Colab, Binder and source buttons.
  # Then run `python run.py refresh`, which gives each notebook its lines for Colab.
  url: ""
  branch: main

only_build_toc_files: true
exclude_patterns: [".*", benchmarks, build, lib, tests, work]

execute:
  # `python run.py book` turns this off, having executed the notebooks two at a time.
  execute_notebooks: force
  timeout: 300

parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]

html:
  # Set this to the site's address, and the links in a downloaded notebook lead there.
  baseurl: ""
  use_repository_button: false

launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: ""

sphinx:
  recursive_update: true
  local_extensions:
    tools.site.course_archive: .
  config:
    # The default list adds Thebe, which loads scripts from a CDN.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - tools.site.accessibility
      - tools.site.colab_lines
      - tools.site.course_archive
      - tools.site.page_downloads
      - tools.site.pages
      - tools.site.search
      - tools.site.source_links
      - tools.site.wrapping
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_google_docstring: false
    napoleon_use_rtype: false
    python_maximum_signature_line_length: 90
    toc_object_entries_show_parents: hide
    copybutton_prompt_text: ">>> |\\.\\.\\. "
    copybutton_prompt_is_regexp: true
    default_role: code
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    html_use_index: false
    html_domain_indices: false
    html_context:
      default_mode: auto
    html_theme_options:
      navbar_persistent: []
