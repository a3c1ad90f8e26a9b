"""Work that waits for a worker: one file for each kind of job.

`scheduler` makes the jobs, and `worker` runs them. Every job is safe to run twice, and holds no
lock while a model answers.
"""
