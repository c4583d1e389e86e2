<PAMDataset>
  <PAMRasterBand band="1">
    <Description>susceptibility score</Description>
  </PAMRasterBand>
</PAMDataset>