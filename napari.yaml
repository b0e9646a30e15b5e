name: napari-mammoshape
display_name: Mammoshape
visibility: public
categories: [Segmentation, Measurement, Annotation, IO]
contributions:
  commands:
    - id: napari-mammoshape.analyze
      title: Analyze masses
      python_name: mammoshape.plugin.widgets.analyze:AnalyzeWidget
    - id: napari-mammoshape.reading_room
      title: Read and annotate exams
      python_name: mammoshape.plugin.widgets.reading_room:ReadingRoomWidget
    - id: napari-mammoshape.review
      title: Review a cohort
      python_name: mammoshape.plugin.widgets.review:ReviewWidget
    - id: napari-mammoshape.write
      title: Save a study
      python_name: mammoshape.plugin.readers:write_study
    - id: napari-mammoshape.segment
      title: Segment masses
      python_name: mammoshape.plugin.widgets.segment:SegmentWidget
    - id: napari-mammoshape.measure
      title: Measure masses
      python_name: mammoshape.plugin.widgets.measure:MeasureWidget
    - id: napari-mammoshape.classify
      title: Classify masses
      python_name: mammoshape.plugin.widgets.classify:ClassifyWidget
    - id: napari-mammoshape.train
      title: Train and evaluate models
      python_name: mammoshape.plugin.widgets.train:TrainWidget
    - id: napari-mammoshape.sample
      title: Generate the synthetic mammogram
      python_name: mammoshape.display.file_layers:sample_layers
    - id: napari-mammoshape.read
      title: Read a mammogram, outlines or a study
      python_name: mammoshape.plugin.readers:get_reader
  widgets:
    - command: napari-mammoshape.reading_room
      display_name: Reading room
    - command: napari-mammoshape.analyze
      display_name: Analyze
    - command: napari-mammoshape.review
      display_name: Review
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
        - "*.mammoshape"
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
        - "*.geojson"
        - "*.csv"
        - "*.txt"
        - "*.nrrd"
        - "*.nii"
        - "*.nii.gz"
        - "*.bmp"
        # DICOM without an extension. A pattern cannot say "no dot", so: none near the end.
        - "*[!.][!.][!.][!.][!.][!.]"
        - "*[0-9][0-9]"
        - "[!.][!.][0-9]"
        - "[!.][!.][!.][0-9]"
        - "[!.][!.][!.][!.][!.]"
  writers:
    - command: napari-mammoshape.write
      display_name: Mammoshape study
      layer_types: ["image*", "labels*", "shapes*", "points*"]
      filename_extensions: [".mammoshape"]
