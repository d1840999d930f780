id: uavfso_ae_encoder
label: AE Encoder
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
  dtype: byte
- domain: message
  id: config
  optional: true

outputs:
- domain: stream
  dtype: float

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.ae_encoder(
        model=${model},
        scenario=${scenario},
        environment=dict(distance_m=${distance_m}, visibility_m=${visibility_m}, cn2=${cn2}, sigma_s_m=${sigma_s_m}, sigma_a_rad=${sigma_a_rad}),
        snr_db=${snr_db},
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
  Bits (one a byte) to chips (intensities from 0 to 1).

  Model: default, csi, paper, a model file, or a classical modem such as ook, ldpc or viterbi. Engine: auto uses the compiled layer once it is cached.

  Scenario: paper, uav, led or a TOML file. A parameter left at None takes the scenario's nominal value.

  config takes the DQN Controller's messages; a change applies, and is tagged, at a block boundary.

file_format: 1
