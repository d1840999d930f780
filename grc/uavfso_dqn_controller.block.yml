id: uavfso_dqn_controller
label: DQN Controller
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
- id: target_ber
  label: Target BER
  dtype: real
  default: '1e-5'
- id: min_layers
  label: At least (layers)
  dtype: int
  default: '0'
  hide: part
- id: max_layers
  label: At most (layers)
  dtype: raw
  default: None
  hide: part
- id: samples_per_chip
  label: Samples per chip
  dtype: real
  default: '1'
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
- domain: message
  id: env
  optional: true

outputs:
- domain: message
  id: config
  optional: true

asserts:
- ${ 0 < target_ber < 1 }

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.dqn_controller(
        model=${model},
        scenario=${scenario},
        environment=dict(distance_m=${distance_m}, visibility_m=${visibility_m}, cn2=${cn2}, sigma_s_m=${sigma_s_m}, sigma_a_rad=${sigma_a_rad}),
        snr_db=${snr_db},
        target_ber=${target_ber},
        min_layers=${min_layers},
        max_layers=${max_layers},
        samples_per_chip=${samples_per_chip},
    )
  callbacks:
  - set_distance_m(${distance_m})
  - set_visibility_m(${visibility_m})
  - set_cn2(${cn2})
  - set_sigma_s_m(${sigma_s_m})
  - set_sigma_a_rad(${sigma_a_rad})
  - set_snr_db(${snr_db})

documentation: |-
  Chooses which layers run. It publishes a configuration only when the environment or the SNR has changed significantly, and runs all layers outside the ranges it was trained on.

  Scenario: paper, uav, led or a TOML file. A parameter left at None takes the scenario's nominal value.

  Give it the same scenario, environment and SNR as the channel, and connect config to the encoder and the decoder.

file_format: 1
