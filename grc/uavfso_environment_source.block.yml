id: uavfso_environment_source
label: Environment Source
category: '[UAV-FSO]'
flags: [python]

parameters:
- id: sources
  label: Sources
  dtype: string
  default: fog
- id: sample_rate
  label: Sample rate (Hz)
  dtype: real
  default: samp_rate
- id: update_rate
  label: Updates a second
  dtype: real
  default: '10'
  hide: part
- id: speed
  label: Replay speed
  dtype: real
  default: '1'
- id: stale_after_s
  label: Stale after (s)
  dtype: real
  default: '3'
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
- id: ground_station
  label: Station (lat, lon, alt)
  dtype: raw
  default: None
  category: Flight
  hide: part
- id: station_offset_m
  label: Station offset (E, N, U)
  dtype: raw
  default: (0, 0, 0)
  category: Flight
  hide: part
- id: gimbal_rejection
  label: Gimbal rejection
  dtype: real
  default: '10'
  category: Flight
  hide: part
- id: steering_rejection
  label: Steering rejection
  dtype: real
  default: '100'
  category: Flight
  hide: part
- id: columns
  label: Columns
  dtype: raw
  default: '{}'
  category: CSV
  hide: part
- id: decimal
  label: Decimal mark
  dtype: enum
  default: None
  options: ['None', "'.'", "','"]
  option_labels: [From the file, Point, Comma]
  category: CSV
  hide: part

outputs:
- domain: message
  id: env
  optional: true
- domain: message
  id: status
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ update_rate > 0 }
- ${ speed > 0 }

templates:
  imports: from gnuradio import uavfso
  make: |-
    uavfso.environment_source(
        sources=[name.strip() for name in ${sources}.split(",") if name.strip()],
        environment=dict(distance_m=${distance_m}, visibility_m=${visibility_m}, cn2=${cn2}, sigma_s_m=${sigma_s_m}, sigma_a_rad=${sigma_a_rad}),
        sample_rate=${sample_rate},
        update_rate=${update_rate},
        speed=${speed},
        stale_after_s=${stale_after_s},
        ground_station=${ground_station},
        station_offset_m=${station_offset_m},
        gimbal_rejection=${gimbal_rejection},
        steering_rejection=${steering_rejection},
        columns=${columns},
        decimal=${decimal},
    )
  callbacks:
  - set_distance_m(${distance_m})
  - set_visibility_m(${visibility_m})
  - set_cn2(${cn2})
  - set_sigma_s_m(${sigma_s_m})
  - set_sigma_a_rad(${sigma_a_rad})

documentation: |-
  Publishes the link's environment. Connect env to the channel and the DQN Controller.

  Sources, separated by commas: CSV, METAR, .ulg, .bin or .tlog files; the built-in missions fog, out-and-back and gusts; and udp:PORT for live MAVLink on 127.0.0.1 (udp:HOST:PORT for another interface).

  Recorded sources are replayed on the sample clock, so give the channel's sample rate. With a live source, messages follow the wall clock, and status says when telemetry goes stale.

  Environment: sent first. With no sources, tie these to sliders.

  Flight: the ground station is at the first GPS fix unless given. Angle jitter is the airframe's tilt over the gimbal rejection, and pointing jitter is distance x angle jitter over the steering rejection.

  Columns: what a CSV column holds, as in {"visibility": "Sicht:km"}.

file_format: 1
