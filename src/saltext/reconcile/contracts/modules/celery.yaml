celery:
  run_task: {doubt: False is a timeout or the task's own result.}
