id: uavfso_ae_decoder
label: AE Decoder
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: string
  default: default
- id: scenario
  label: Scenario
  dtype: string
  default: paper
- id: snr_db
  label: SNR per chip (dB)
  dtype: raw
  default: None
- id: output
  label: Output
  dtype: enum
  default: bits
  options: [bits, llr]
  option_labels: [Bits, LLRs]
  option_attributes:
    dtype: [byte, float]
- id: gains
  label: Gain input
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: part
- id: engine
  label: Engine
  dtype: enum
  default: auto
  options: [auto, eager, compiled]
  hide: part
- id: distance_m
  label: Distance (m)
  dtype: raw
  default: None
  category: Environment
  hide: part
- id: visibility_m
  label: Visibility (m)
  dtype: raw
  default: None
  category: Environment
  hide: part
- id: cn2
  label: Cn2 (m^-2/3)
  dtype: raw
  default: None
  category: Environment
  hide: part
- id: sigma_s_m
  label: Pointing jitter (m)
  dtype: raw
  default: None
  category: Environment
  hide: part
- id: sigma_a_rad
  label: Angle jitter (rad)
  dtype: raw
  default: None
  category: Environment
  hide: part

inputs:
- domain: stream
  dtype: float
- domain: stream
  label: h
  dtype: float
  hide: ${ not (gains or model.endswith('csi')) }
- domain: message
  id: config
  optional: true

outputs:
- domain: stream
  dtype: ${output.dtype}

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.ae_decoder(
        model=${model},
        scenario=${scenario},
        environment=dict(distance_m=${distance_m}, visibility_m=${visibility_m}, cn2=${cn2}, sigma_s_m=${sigma_s_m}, sigma_a_rad=${sigma_a_rad}),
        snr_db=${snr_db},
        output="${output}",
        gains=${gains},
        engine="${engine}",
    )
  callbacks:
  - set_distance_m(${distance_m})
  - set_visibility_m(${visibility_m})
  - set_cn2(${cn2})
  - set_sigma_s_m(${sigma_s_m})
  - set_sigma_a_rad(${sigma_a_rad})
  - set_snr_db(${snr_db})

documentation: |-
  Chips to bits (one a byte) or to LLRs (positive means 1).

  Model: default, csi, paper, a model file, or a classical modem such as ook, ldpc or viterbi. Engine: auto uses the compiled layer once it is cached.

  Scenario: paper, uav, led or a TOML file. A parameter left at None takes the scenario's nominal value.

  SNR: the channel's, in the starting environment. With None the decoder estimates scale and noise itself.

  Gain input: each chip's gain, from the channel's h output. The csi model always has it.

file_format: 1
