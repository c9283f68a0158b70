class CuttingPlanePath:
    @classmethod
    def find(cls, cost):
        return None
