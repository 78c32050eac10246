-- The rules that explain the most baskets beyond chance. Needs min_confidence.
SELECT r.antecedent, r.consequent, l.label, r.support, r.confidence, r.lift, r.leverage, r.antecedent_labels
FROM fp_rules r
LEFT JOIN fp_labels l ON l.space = r.space AND l.item = r.consequent
WHERE r.space = 'default' AND r.lift > 1
ORDER BY r.leverage DESC, r.confidence DESC
LIMIT 20;
