saltutil:
  sync_all: &sync {doubt: 'it lists what changed, and only logs a file that it could not copy'}
  sync_cache: *sync
  sync_clouds: *sync
  sync_eauth_tokens: *sync
  sync_engines: *sync
  sync_executors: *sync
  sync_fileserver: *sync
  sync_grains: *sync
  sync_modules: *sync
  sync_output: *sync
  sync_pillar: *sync
  sync_proxymodules: *sync
  sync_queues: *sync
  sync_renderers: *sync
  sync_returners: *sync
  sync_roster: *sync
  sync_runners: *sync
  sync_sdb: *sync
  sync_serializers: *sync
  sync_states: *sync
  sync_thorium: *sync
  sync_tops: *sync
  sync_utils: *sync
  sync_wheel: *sync
  sync_wrapper: *sync
