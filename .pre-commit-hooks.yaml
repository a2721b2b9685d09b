# One process must see all the files of a run, hence require_serial.
- id: profrepair
  name: profrepair check
  description: Refuse to commit a broken HPC or GPU profile
  entry: profrepair check
  language: python
  require_serial: true
  files: &profiles '(^|/)((profile|snapshot|(sel_)?dump(__[^/]*__)?)\.-?\d+\.\d+\.\d+|([^/]*-)?tauprofile\.xml|pgp(rof|acc)\.out|(cuda|opencl)_profile[^/]*\.(log|csv)|[^/]+\.ppk|([^/]*\.)?trace\.json((\.gz)?\.tmp)?|trace_events\.\d+\.json)(\.gz)?$'

- id: profrepair-fix
  name: profrepair fix
  description: Make the safe repairs in HPC and GPU profiles, after saving the originals
  entry: profrepair fix
  language: python
  require_serial: true
  files: *profiles
