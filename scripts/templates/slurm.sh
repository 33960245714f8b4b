#!/bin/sh
#SBATCH --job-name=bayesfit-{{ stage }}
#SBATCH --array=0-{{ tasks - 1 }}
#SBATCH --cpus-per-task={{ cores }}
#SBATCH --output={{ stage }}-%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
{% for directive in directives %}
#SBATCH {{ directive }}
{% endfor %}

# Load any modules that your site needs here.
exec /bin/sh {{ stage }}.sh "$SLURM_ARRAY_TASK_ID"
