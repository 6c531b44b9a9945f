"""ModelPath ▶ Selection: the constant below which `contrast + λ × shape` explodes, and the verdict."""
