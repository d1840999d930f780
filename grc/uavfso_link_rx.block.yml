id: uavfso_link_rx
label: Link Receiver
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: modem
  label: Modem
  dtype: string
  default: csi
- id: sps
  label: Samples a chip
  dtype: real
  default: '4'
- id: input
  label: Input
  dtype: enum
  default: float
  options: [float, complex]
  option_labels: [Real baseband, Complex subcarrier]
- id: scenario
  label: Scenario
  dtype: string
  default: paper
  hide: part

inputs:
- domain: stream
  dtype: ${ input }
- domain: message
  id: config
  optional: true

outputs:
- domain: stream
  dtype: byte
  optional: true
- domain: message
  id: packets
  optional: true
- domain: message
  id: status
  optional: true

asserts:
- ${ 2 <= sps <= 256 }

templates:
  imports: from gnuradio import uavfso
  make: uavfso.link_rx(${modem}, ${sps}, subcarrier=${input == 'complex'}, scenario=${scenario})

documentation: |-
  Finds the Link Transmitter's frames, and delivers only data that passed its CRC. Gain, offset, polarity, AC coupling and clock offset need no setting.

  out: the bytes. A missing_bytes tag marks each hole.
  packets: the same data as PDUs.
  status: SNR, lock, fade depth, frame loss, scintillation and, for a PRBS, the BER. The DQN Controller's env port accepts it.
  config: the controller's choice of decoder layers.

file_format: 1
