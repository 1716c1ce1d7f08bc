apiVersion: example.com/v1alpha1
kind: Backup
metadata:
  name: orders
spec:
  # After the nightly import.
  cron: "30 3 * * *"
  keepDays: 30 # asked for by the auditors
  bucket: backups
