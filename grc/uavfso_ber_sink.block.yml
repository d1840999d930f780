id: uavfso_ber_sink
label: BER Sink
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: order
  label: Sequence
  dtype: enum
  default: '15'
  options: ['7', '9', '11', '15', '23', '31']
  option_labels: [PRBS7, PRBS9, PRBS11, PRBS15, PRBS23, PRBS31]
- id: interval
  label: Report every (bits)
  dtype: int
  default: '100000'
- id: stream_output
  label: Stream outputs
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: part

inputs:
- domain: stream
  dtype: byte
- domain: message
  id: reset
  optional: true

outputs:
- domain: stream
  label: ber
  dtype: float
  hide: ${ not stream_output }
- domain: stream
  label: errors
  dtype: float
  hide: ${ not stream_output }
  optional: true
- domain: stream
  label: bits
  dtype: float
  hide: ${ not stream_output }
  optional: true
- domain: message
  id: report
  optional: true

asserts:
- ${ interval > 0 }

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.ber_sink(
        order=${order},
        interval=${interval},
        stream_output=${stream_output},
    )

documentation: |-
  A BER tester that needs no reference branch. It locks to the PRBS at any delay, keeps its alignment through fades and counts those bits too, and counts a slip when it has to lock again.

  report carries a dict of bits, errors, ber, slips and locked, at each interval and at the end. Any message on reset zeroes the counts.

file_format: 1
