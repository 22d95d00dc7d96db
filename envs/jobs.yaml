# Every rule's environment. Its libraries are the tested ones of constraints.txt, and a test keeps the pins equal.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - anndata==0.14.0
      - imbalanced-learn==0.14.2
      - isal==1.9.1
      - itables==2.9.2
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.5.5
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - requests==2.34.2
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.18.1
      - threadpoolctl==3.8.0
      - torch==2.16.0
      - tqdm==4.70.2
      - urllib3==2.8.1
      - xgboost-cpu==3.4.1
      - xopen==2.1.0
