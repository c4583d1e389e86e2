<PAMDataset>
  <PAMRasterBand band="1">
    <Description>order within the area</Description>
  </PAMRasterBand>
</PAMDataset>