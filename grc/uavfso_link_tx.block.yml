id: uavfso_link_tx
label: Link Transmitter
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: content
  label: Content
  dtype: enum
  default: bytes
  options: [bytes, packets, prbs]
  option_labels: [Byte stream, Packets, PRBS-15]
- id: modem
  label: Modem
  dtype: string
  default: csi
- id: sps
  label: Samples a chip
  dtype: real
  default: '4'
- id: sample_rate
  label: Sample rate (Hz)
  dtype: real
  default: samp_rate
- id: interleaver_ms
  label: Interleaver (ms)
  dtype: real
  default: '200'
- id: output
  label: Output
  dtype: enum
  default: float
  options: [float, complex]
  option_labels: [Real baseband, Complex subcarrier]
- id: low
  label: Dark level
  dtype: real
  default: '0'
- id: high
  label: Lit level
  dtype: real
  default: '1'
- id: idle
  label: Idle level
  dtype: raw
  default: None
  hide: part
- id: pulse
  label: Pulse
  dtype: enum
  default: rectangular
  options: [rectangular, smooth]
  hide: part
- id: outer_code
  label: Outer code
  dtype: bool
  default: 'False'
  hide: part
- id: continuous
  label: Continuous
  dtype: bool
  default: 'False'
  hide: ${ 'all' if content == 'prbs' else 'part' }

inputs:
- domain: stream
  dtype: byte
  hide: ${ content != 'bytes' }
- domain: message
  id: packets
  hide: ${ content != 'packets' }

outputs:
- domain: stream
  dtype: ${ output }

asserts:
- ${ 2 <= sps <= 256 }
- ${ low < high }
- ${ interleaver_ms >= 0 }
- ${ output == 'float' or low >= 0 }

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.link_tx(${modem}, ${sps}, ${sample_rate}, ${interleaver_ms},
        content='${content}', subcarrier=${output == 'complex'}, low=${low}, high=${high}, idle=${idle},
        pulse='${pulse}', outer_code=${outer_code}, continuous=${continuous})

documentation: |-
  Frames, codes, interleaves and shapes data for a laser or LED driver. No sample lies outside the dark and lit levels.

  Modem: a name (csi, default, viterbi, ook, ...) or a model file. The receiver needs the same one.
  Interleaver: the time over which each codeword is spread. Make it about 100 times a fade's length.
  Output: use the complex subcarrier for a radio that cannot pass DC.
  Idle level: held between transmissions. None is the level in range nearest to 0.
  Outer code: adds gr-fec's K = 7 code, and halves the data rate.
  Continuous: send empty frames when there is no data. Turn it on when a device or a throttle sets the pace.

file_format: 1
