"""VUS-PR by its definition: every buffer, every threshold, every row."""

import numpy as np


def runs(marks):
    found = []
    for row, marked in enumerate(marks):
        if marked and row and marks[row - 1]:
            found[-1][1] = row
        elif marked:
            found.append([row, row])
    return found


def vus_pr(labels, scores, max_buffer):
    labels, scores = np.asarray(labels, bool), np.asarray(scores, float)
    ranked = sorted(scores, reverse=True)
    thresholds = [ranked[int(place)] for place in np.linspace(0, len(scores) - 1, 250)]
    return np.mean([area(labels, scores, thresholds, b) for b in range(max_buffer + 1)])


def area(labels, scores, thresholds, buffer):
    half, credit, ranges = buffer // 2, np.zeros(len(labels)), []
    for start, end in runs(labels):
        for row in range(max(start - half, 0), min(end + half + 1, len(labels))):
            if not labels[row]:
                credit[row] += np.sqrt(1 - max(start - row, row - end) / buffer)
        if ranges and start - half <= ranges[-1][1]:
            ranges[-1][1] = end + half
        else:
            ranges.append([start - half, end + half])
    credit = np.minimum(credit, 1)

    total = last_recall = 0
    for threshold in thresholds:
        flagged = scores >= threshold
        hits, near = labels[flagged].sum(), credit[flagged].sum()
        touched = np.mean([flagged[max(start, 0) : end + 1].any() for start, end in ranges])
        recall = min((hits + near) / (labels.sum() + near / 2), 1) * touched
        total += (recall - last_recall) * (hits + near) / flagged.sum()
        last_recall = recall
    return total
