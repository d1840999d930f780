id: uavfso_malaga_source
label: Malaga Source
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: alpha
  label: Alpha
  dtype: real
  default: '8.2'
- id: beta
  label: Beta
  dtype: real
  default: '4'
- id: b0
  label: b0
  dtype: real
  default: '0.1079'
- id: rho
  label: Rho
  dtype: real
  default: '0.596'
- id: omega
  label: Omega
  dtype: real
  default: '1.3265'
- id: phase
  label: Phase (rad)
  dtype: real
  default: '1.5707963267948966'
- id: normalize
  label: Unit mean
  dtype: bool
  default: 'True'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
- id: seed
  label: Seed
  dtype: raw
  default: None
  hide: part

outputs:
- domain: stream
  dtype: float

asserts:
- ${ alpha > 0 }
- ${ beta > 0 }
- ${ 0 <= rho <= 1 }

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.malaga_source(
        alpha=${alpha},
        beta=${beta},
        b0=${b0},
        rho=${rho},
        omega=${omega},
        phase=${phase},
        normalize=${normalize},
        seed=${seed},
    )
  callbacks:
  - set_parameters(${alpha}, ${beta}, ${b0}, ${rho}, ${omega}, ${phase})

documentation: |-
  Independent Malaga turbulence gains. Alpha and beta are the large- and small-scale shapes, 2 b0 the scattered power, rho the share of it that is coupled to the line of sight, and omega the line-of-sight power.

  Rho = 1 gives Gamma-Gamma; omega = rho = 0 gives the K distribution. Seed: an integer, or None for a fresh one.

file_format: 1
