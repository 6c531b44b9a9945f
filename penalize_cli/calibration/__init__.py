"""Find the constant below which `contrast + λ × shape` explodes, whatever the candidates are."""
