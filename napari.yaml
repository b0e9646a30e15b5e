name: napari-mammoshape
display_name: Mammoshape
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: napari-mammoshape.segment
      title: Segment masses
      python_name: mammoshape.plugin.segment_widget:SegmentWidget
    - id: napari-mammoshape.measure
      title: Measure masses
      python_name: mammoshape.plugin.measure_widget:MeasureWidget
    - id: napari-mammoshape.classify
      title: Classify masses
      python_name: mammoshape.plugin.classify_widget:ClassifyWidget
    - id: napari-mammoshape.train
      title: Train and evaluate models
      python_name: mammoshape.plugin.train_widget:TrainWidget
    - id: napari-mammoshape.sample
      title: Generate the synthetic mammogram
      python_name: mammoshape.plugin.sources:sample_layers
    - id: napari-mammoshape.read
      title: Read a mammogram or its outlines
      python_name: mammoshape.plugin.sources:get_reader
  widgets:
    - command: napari-mammoshape.segment
      display_name: Segment
    - command: napari-mammoshape.measure
      display_name: Measure
    - command: napari-mammoshape.classify
      display_name: Classify
    - command: napari-mammoshape.train
      display_name: Train
  menus:
    napari/layers/segment:
      - command: napari-mammoshape.segment
    napari/layers/measure:
      - command: napari-mammoshape.measure
    napari/layers/classify:
      - command: napari-mammoshape.classify
      - command: napari-mammoshape.train
  sample_data:
    - command: napari-mammoshape.sample
      key: synthetic
      display_name: Synthetic mammogram with three masses
  readers:
    - command: napari-mammoshape.read
      filename_patterns:
        - "*.dcm"
        - "*.dicom"
        - "*.png"
        - "*.tif"
        - "*.tiff"
        - "*.pgm"
        - "*.jpg"
        - "*.jpeg"
        - "*.overlay"
        - "*.xml"
        - "*.roi"
        - "*.zip"
        - "*.json"
        # DICOM without an extension. A pattern cannot say "no dot", so: none near the end.
        - "*[!.][!.][!.][!.][!.][!.]"
        - "*[0-9][0-9]"
        - "[!.][!.][0-9]"
        - "[!.][!.][!.][0-9]"
        - "[!.][!.][!.][!.][!.]"
