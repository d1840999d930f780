id: uavfso_channel
label: UAV-FSO Channel
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: type
  label: Samples
  dtype: enum
  default: float
  options: [float, complex]
  hide: part
- id: scenario
  label: Scenario
  dtype: string
  default: paper
- id: snr_db
  label: SNR per chip (dB)
  dtype: raw
  default: None
- id: fading
  label: Fading
  dtype: enum
  default: correlated
  options: [correlated, block, iid, none]
- id: sample_rate
  label: Sample rate (Hz)
  dtype: real
  default: samp_rate
- id: samples_per_chip
  label: Samples per chip
  dtype: real
  default: '1'
  hide: part
- id: normalize
  label: Start at unit mean gain
  dtype: bool
  default: 'True'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: part
- id: gain_output
  label: Gain output
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: part
- id: seed
  label: Seed
  dtype: raw
  default: None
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
- id: block_length
  label: Block length (chips)
  dtype: int
  default: '2048'
  category: Advanced
  hide: part
- id: turbulence_coherence_s
  label: Turbulence coherence (s)
  dtype: raw
  default: None
  category: Advanced
  hide: part
- id: jitter_coherence_s
  label: Jitter coherence (s)
  dtype: raw
  default: None
  category: Advanced
  hide: part
- id: front_end
  label: Front end
  dtype: enum
  default: None
  options: ['None', "'led'"]
  option_labels: [From the scenario, LED]
  category: Advanced
  hide: part
- id: gain_trace
  label: Gain trace
  dtype: file_open
  default: ''
  category: Advanced
  hide: part
- id: trace_rate
  label: Trace rate (Hz)
  dtype: raw
  default: None
  category: Advanced
  hide: part

inputs:
- domain: stream
  dtype: ${type}
- domain: message
  id: env
  optional: true

outputs:
- domain: stream
  dtype: ${type}
- domain: stream
  label: h
  dtype: float
  hide: ${ not gain_output }

asserts:
- ${ sample_rate > 0 }
- ${ samples_per_chip >= 1 }

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.channel(
        scenario=${scenario},
        environment=dict(distance_m=${distance_m}, visibility_m=${visibility_m}, cn2=${cn2}, sigma_s_m=${sigma_s_m}, sigma_a_rad=${sigma_a_rad}),
        snr_db=${snr_db},
        fading="${fading}",
        sample_type="${type}",
        sample_rate=${sample_rate},
        samples_per_chip=${samples_per_chip},
        normalize=${normalize},
        gain_output=${gain_output},
        seed=${seed},
        block_length=${block_length},
        turbulence_coherence_s=${turbulence_coherence_s},
        jitter_coherence_s=${jitter_coherence_s},
        front_end=${front_end},
        trace_rate=${trace_rate},
        gain_trace=${gain_trace} or None,
    )
  callbacks:
  - set_distance_m(${distance_m})
  - set_visibility_m(${visibility_m})
  - set_cn2(${cn2})
  - set_sigma_s_m(${sigma_s_m})
  - set_sigma_a_rad(${sigma_a_rad})
  - set_snr_db(${snr_db})

documentation: |-
  y = h x + w, where h is attenuation x turbulence x pointing x angle of arrival.

  Scenario: paper, uav, led or a TOML file. A parameter left at None takes the scenario's nominal value.

  SNR: in the starting environment; None takes the scenario's power and noise, and float('inf') means no noise. Later environments move the gain, not the noise.

  Fading: correlated is the real process; iid describes a perfectly interleaved link; block holds each gain for the block length. A gain trace (CSV, NumPy or SigMF) takes the place of the fading.

  env takes a dict, a (name, value) pair or JSON in a PDU. Each change is tagged env, with the resulting SNR.

file_format: 1
