# conda build -c conda-forge conda
package:
  name: gnuradio-uavfso
  version: 0.1.0

source:
  git_url: ..

build:
  number: 0
  script: {{ PYTHON }} -m pip install . --no-deps --no-build-isolation

requirements:
  build:
    - {{ compiler('c') }}
    - {{ compiler('cxx') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - gmp
    - gnuradio-core
    - libboost-devel
    - libhwy
    - pip
    - pybind11
    - pybind11-abi
    - python >=3.11
    - scikit-build-core >=0.10
  run:
    - {{ pin_compatible('gnuradio-core', max_pin='x.x.x') }}
    - loky
    - matplotlib-base
    - numpy
    - pandas >=2
    - pillow
    - python
    - pytorch >=2.8
    - pyzmq
    - safetensors
    - scipy >=1.10
    - threadpoolctl
    - tqdm

test:
  commands:
    - uavfso demo

about:
  license: GPL-3.0-or-later
  license_file: LICENSE
  summary: GNU Radio blocks for laser links to drones
