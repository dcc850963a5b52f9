STDLIB += %D%/shared.hunch %D%/real.hunch %D%/positive.hunch %D%/unit_interval.hunch %D%/counts.hunch \
    %D%/categories.hunch %D%/vectors.hunch %D%/matrices.hunch %D%/directions.hunch
EXTRA_DIST += stdlib/document.py docs/distributions.md
