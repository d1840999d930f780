id: uavfso_prbs_source
label: PRBS Source
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: order
  label: Sequence
  dtype: enum
  default: '15'
  options: ['7', '9', '11', '15', '23', '31']
  option_labels: [PRBS7, PRBS9, PRBS11, PRBS15, PRBS23, PRBS31]
- id: bits
  label: Length (bits)
  dtype: raw
  default: None

outputs:
- domain: stream
  dtype: byte

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.prbs_source(
        order=${order},
        bits=${bits},
    )

documentation: |-
  A pseudo-random bit sequence, one bit a byte, for the BER Sink. Length: None for an endless one.

file_format: 1
