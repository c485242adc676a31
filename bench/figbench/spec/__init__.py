"""What a workload is: frozen, validated data that names no framework."""
